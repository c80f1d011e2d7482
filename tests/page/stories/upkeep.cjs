// The work of the Tasks, Memory and Status pages.
const assert = require("node:assert/strict");
const { stat } = require("node:fs/promises");

/** @import { Owner } from "../visitor.cjs" */

/** @type {(owner: Owner, facts: Record<string, string>) => Promise<void>} */
module.exports = async (owner, { site }) => {
  await owner.signIn();
  await owner.open("Tasks");
  await draftOfATask(owner);
  await tasks(owner);
  await taskOnAnEvent(owner);
  await probes(owner, site);
  await owner.open("Memory");
  await facts(owner);
  await peopleAndSessions(owner);
  await owner.open("Status");
  await checksAndUsage(owner);
  await config(owner);
  await backupAndTokens(owner);
};

/** @param {Owner} owner */
async function draftOfATask(owner) {
  const typed = { Name: "Half done", Event: "mail", "Commands that it may run": "make" };
  await owner.press("New task");
  await owner.field("It runs").selectOption("When something happens");
  await owner.scope.getByText("Rights and model").click();
  await owner.type(typed);
  await owner.field("My standing approvals hold for it").check();
  await owner.page.reload();

  await owner.press("New task");
  await owner.findsTyped(typed);
  assert.ok(await owner.field("My standing approvals hold for it").isChecked());
  await owner.check("tasks-draft");
  await owner.agree("Close");
  await owner.press("New task");
  await owner.press("Discard");
  await owner.findsTyped({ Name: "", Schedule: "" });
  await owner.type({ Name: "Never mind" });
  await owner.agree("Cancel");
}

/** @param {Owner} owner */
async function tasks(owner) {
  await owner.sees("No tasks");
  await owner.press("New task");
  await owner.findsTyped({ Name: "" });
  owner.expectRefusalOf(/api\/tasks$/);
  await owner.type({ Name: "Briefing", Schedule: "whenever", Prompt: "@say All is quiet." });
  await owner.press("Create");
  await owner.scope.getByRole("alert").waitFor();
  assert.equal(await owner.field("Schedule").getAttribute("aria-invalid"), "true");
  await owner.check("tasks-form");
  await owner.type({ Schedule: "every 30 days" });
  await owner.agree("Create");
  await owner.press("New task");
  await owner.findsTyped({ Name: "" });
  await owner.agree("Cancel");

  await owner.follow("Briefing");
  await owner.press("Run now");
  await owner.sees(/^All is quiet\.$/);
  await owner.sees("Last run");
  await owner.seesNo(/^Running$/);
  await owner.press("Edit");
  await owner.type({ Name: "Quiet check" });
  await owner.agree("Save");
  await owner.heading("Quiet check").waitFor();
  await owner.press("Pause");
  await owner.agree("Pause");
  await owner.sees(/^Paused$/);
  await owner.check("task");
  await owner.press("Resume");
  await owner.seesNo(/^Paused$/);
  // A look at its state that is already on the way may find it gone.
  owner.expectRefusalOf(/api\/tasks\/1\b/);
  await owner.press("Delete");
  await owner.agree("Delete");
  await owner.sees("No tasks");
}

/** @param {Owner} owner */
async function taskOnAnEvent(owner) {
  await owner.tab("Events");
  await owner.check("tasks-events");
  await owner.press(/^New task on folder/);
  await owner.field("What it does").selectOption("Sends a fixed reminder");
  await owner.type({ Name: "New scans", Event: "folder:~/.toolkeep/workspace", Reminder: "A scan has come." });
  await owner.agree("Create");
  await owner.sees("New scans");
  await owner.check("tasks");

  await owner.follow("New scans");
  await owner.press("Edit");
  await owner.type({ Filter: "name=*.pdf" });
  await owner.agree("Save");
  await owner.sees("name=*.pdf");
  await owner.press("Edit");
  await owner.field("It runs").selectOption("On a schedule");
  await owner.type({ Schedule: "every 30 days" });
  await owner.agree("Save");
  await owner.sees("every 30 days");
  await owner.seesNo("name=*.pdf");
  await owner.follow("Tasks");
}

/** @type {(owner: Owner, site: string) => Promise<void>} */
async function probes(owner, site) {
  await owner.tab("Probes");
  await owner.press("New probe");
  await owner.type({ Name: "Home page", Address: site });
  await owner.agree("Create");
  await owner.sees(/^Up$/);
  await owner.seesNo(/^Running$/);
  await owner.follow("Home page");
  await owner.scope.getByRole("img", { name: /^Uptime: (\d+) of \1 checks? passed/ }).waitFor();
  await owner.scope.getByRole("img", { name: /^Latency/ }).waitFor();
  await owner.check("probe");
}

/** @param {Owner} owner */
async function facts(owner) {
  const entries = owner.scope.getByRole("listitem");
  await owner.sees("Box 31");
  assert.equal(await entries.count(), 30);
  await owner.button("Show more").press("Enter");
  await owner.hasFocusOn(entries.nth(30));

  await owner.press("Add a fact");
  await owner.type({ About: "colour", "What is true": "green" });
  await owner.agree("Save");
  await owner.press("Correct colour");
  await owner.type({ "What is true": "teal" });
  await owner.agree("Save");
  await owner.sees(/^teal$/);
  await owner.press("Pin colour");
  await owner.sees(/^Pinned$/, entries);
  await owner.check("memory");

  await owner.press("Forget shelf 31");
  await owner.sees("cannot be undone");
  await owner.check("memory-forget");
  await owner.agree("Forget");
  await owner.seesNo("Box 31");
  await owner.type({ "Search all memory": "pelicans" });
  await owner.sees("Pelicans nest here");
}

/** @param {Owner} owner */
async function peopleAndSessions(owner) {
  await owner.tab("People");
  await owner.press("Add a person");
  await owner.type({ Name: "Ann", Relationship: "sister" });
  await owner.agree("Save");
  await owner.press("Add a fact about Ann");
  await owner.type({ About: "blog", "What is true": `https://example.org/${"long".repeat(40)}` });
  await owner.agree("Save");
  await owner.sees("example.org/long");
  await owner.check("memory-people");
  await owner.press("Forget Ann");
  await owner.agree("Forget");
  await owner.sees("Nobody is in the contact book");

  await owner.tab("Sessions");
  await owner.press(/^Delete .*Pelicans/);
  await owner.agree("Delete");
  await owner.seesNo("Pelicans");
}

/** @param {Owner} owner */
async function checksAndUsage(owner) {
  await owner.press("Run the checks");
  await owner.sees(/All is well|checks? failed/);
  await owner.check("status");

  await owner.tab("Usage");
  await owner.scope.getByRole("img", { name: /^Cost by day and model: \$\d/ }).waitFor();
  await owner.sees("scripted", owner.scope.getByRole("table"));
  await owner.check("status-usage");
}

/** @param {Owner} owner */
async function config(owner) {
  await owner.tab("Config");
  const editor = owner.field("The config");
  const text = await editor.inputValue();
  await editor.fill(`${text}[agent]\ntimezone = Tokyo\n`);
  const line = text.split("\n").length + 1;
  await owner.button(`Line ${line}`).waitFor();
  await owner.page.reload();
  await owner.press(`Line ${line}`);
  await owner.hasFocusOn(editor);
  await owner.check("status-config");

  await editor.fill(`${text}[agent]\ntimezone = "Asia/Tokyo"\n`);
  await owner.button(`Line ${line}`).waitFor({ state: "detached" });
  await owner.press("Review and save");
  await owner.sees("agent.timezone");
  await owner.agree("Save");
}

/** @param {Owner} owner */
async function backupAndTokens(owner) {
  await owner.tab("Backup");
  const download = owner.page.waitForEvent("download");
  await owner.press("Download a backup");
  assert.ok((await stat(await (await download).path())).size > 1000);
  await owner.check("status-backup");

  await owner.tab("Browsers");
  await owner.sees("This browser");
  await owner.press("New token");
  await owner.type({ Name: "Laptop" });
  await owner.agree("Create");
  const token = await owner.scope.locator("pre").innerText();
  await owner.agree("Close");
  await owner.button("Revoke Laptop").waitFor();
  await owner.check("status-browsers");

  const address = new URL("/api/skills", owner.page.url());
  const statusWithToken = async () => (await fetch(address, { headers: { Authorization: `Bearer ${token}` } })).status;
  assert.equal(await statusWithToken(), 200);
  await owner.press("Revoke Laptop");
  await owner.agree("Revoke");
  assert.equal(await statusWithToken(), 401);
}

//! Pictures reach a model in a size and a form that it takes.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, Rgba, RgbaImage};
use serde_json::Value;

use crate::support::model::{error, list, say};
use crate::support::{Home, Model, Response, Text};

/// Noise does not compress, so the file takes about three bytes for each pixel.
fn write_noise(home: &Home, name: &str, width: u32, height: u32) {
    let mut bytes = vec![0; (width * height * 3) as usize];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    image::RgbImage::from_raw(width, height, bytes).unwrap().save(home.user.join(name)).unwrap();
}

fn files_in(request: &Value) -> Vec<Vec<u8>> {
    let parts = list(&request["messages"]).iter().flat_map(|message| list(&message["content"]));
    let urls = parts.filter_map(|part| part["image_url"]["url"].as_str());
    urls.map(|url| BASE64_STANDARD.decode(url.split_once(',').unwrap().1).unwrap()).collect()
}

fn last_pictures(model: &Model) -> Vec<DynamicImage> {
    files_in(model.requests().last().unwrap()).iter().map(|file| image::load_from_memory(file).unwrap()).collect()
}

#[test]
fn a_large_picture_is_scaled_before_it_is_sent() {
    let model = Model::new(|_| say("ok"));
    let home = model.home("");
    write_noise(&home, "heavy.png", 2000, 1400);
    RgbaImage::from_pixel(8200, 41, Rgba([0; 4])).save(home.user.join("wide.png")).unwrap();
    home.run("ask look --image heavy.png --image wide.png").ok();
    assert!(files_in(&model.requests()[0]).iter().all(|file| file.len() <= 1 << 20));
    let [heavy, wide] = &last_pictures(&model)[..] else { panic!("not two pictures") };
    assert!(heavy.width() > 800);
    assert_eq!((wide.width(), wide.height(), wide.to_rgb8()[(0, 0)].0), (2000, 10, [255; 3]));
}

#[test]
fn a_lower_limit_is_learnt_from_its_error_and_no_picture_is_withheld() {
    for refusal in [
        error(400, "image exceeds 0.1 MB maximum"),
        Response::new(413, "Request Entity Too Large"),
        error(400, "Exceeded limit on max bytes per data-uri item : 100000"),
        error(400, "Bad request"),
    ] {
        let model = Model::new(move |request| match files_in(request).concat().len() {
            ..100_000 => say("ok"),
            _ => refusal.clone(),
        });
        let home = model.home("");
        write_noise(&home, "small.png", 20, 20);
        write_noise(&home, "large.png", 600, 400);
        home.run("ask look --image small.png --session s").ok();
        home.run("ask look --image large.png --session s").ok();
        let before = model.posts().len();
        home.run("ask again --session s").ok();
        assert_eq!((last_pictures(&model).len(), model.posts().len()), (2, before + 1));
    }
}

#[test]
fn a_server_that_takes_few_pictures_gets_the_newest() {
    let model = Model::new(|request| match files_in(request).len() {
        ..=1 => say("ok"),
        _ => error(400, "At most 1 image(s) may be provided in one request."),
    });
    let home = model.home("");
    for width in [10, 20] {
        write_noise(&home, "next.png", width, 10);
        home.run("ask look --image next.png --session s").ok();
    }
    assert_eq!(last_pictures(&model)[0].width(), 20);
}

#[test]
fn a_corrupt_picture_costs_only_itself() {
    for refusal in [error(400, "Could not process image"), error(400, "Bad request")] {
        let model = Model::new(move |request| {
            let is_readable = files_in(request).iter().all(|file| image::load_from_memory(file).is_ok());
            if is_readable { say("ok") } else { refusal.clone() }
        });
        let home = model.home("");
        write_noise(&home, "good.png", 20, 20);
        home.write("bad.png", b"\x89PNG\r\n\x1a\n....");
        for picture in ["good", "bad", "good"] {
            assert_eq!(home.run(&format!("ask look --image {picture}.png --session s")).ok(), "ok");
        }
        assert_eq!(last_pictures(&model).len(), 2);
        model.posts().pop().unwrap().body.has("An image was sent here");
    }
}

#[test]
fn a_picture_that_one_model_cannot_see_is_shown_to_the_next() {
    let model = Model::new(|request| {
        if request["model"] == "scripted" && !files_in(request).is_empty() {
            error(404, "No endpoints found that support image input")
        } else {
            say("ok")
        }
    });
    let home = model.home("");
    write_noise(&home, "photo.png", 20, 20);
    home.run("ask look --image photo.png --session s").stderr.has("takes no images");
    home.config(&model.config("").replace("scripted", "sighted"));
    home.run("ask again --session s").ok();
    assert_eq!(last_pictures(&model).len(), 1);
}

mod annotations;
mod crds;
mod credentials;
mod entries;
mod projects;
mod resources;
mod settings;

fn yaml(text: &str) -> serde_json::Value {
    tiphys_object::yaml::parse_one(text).unwrap()
}

fn typed<T: serde::de::DeserializeOwned + Default>(text: &str) -> T {
    crate::parse(&yaml(text)).unwrap()
}

//! `tiphys manifests`: the Helm chart, rendered without Helm.

use serde_json::json;
use tiphys_object::yaml;
use tiphys_template::{MissingKey, Options, Template};

const VALUES: &str = include_str!("../chart/values.yaml");
const TEMPLATES: [&str; 2] =
    [include_str!("../chart/templates/access.yaml"), include_str!("../chart/templates/controller.yaml")];

/// The flags of `tiphys manifests`.
#[derive(clap::Args)]
pub struct Args {
    /// Where Tiphys runs, and where the Applications, projects and settings are.
    #[arg(long, short, default_value = "argocd", value_parser = namespace)]
    namespace: String,
    /// The image that you built from the Dockerfile and pushed [default: tiphys:VERSION].
    #[arg(long)]
    image: Option<String>,
    /// For a cluster without Argo CD: add the Namespace, the CRDs and, with --managed-namespace, the cluster Secret.
    #[arg(long)]
    standalone: bool,
    /// Grant no cluster-wide right.
    #[arg(long)]
    namespaced: bool,
    /// A namespace that Tiphys may deploy to. Repeat the flag, or separate names with commas.
    #[arg(long, value_name = "NAMESPACE", requires = "namespaced", value_delimiter = ',', value_parser = namespace)]
    managed_namespace: Vec<String>,
}

/// Prints the objects as YAML documents.
pub fn run(args: Args) -> anyhow::Result<()> {
    let mut values = yaml::parse_one(VALUES)?;
    values["image"] = args.image.into();
    values["namespaced"] = args.namespaced.into();
    values["managedNamespaces"] = args.managed_namespace.into();
    values["clusterSecret"] = args.standalone.into();
    let data = json!({
        "Values": values,
        "Release": {"Namespace": args.namespace},
        "Chart": {"AppVersion": env!("CARGO_PKG_VERSION")},
    });

    // Argo CD may own these, and whatever is printed can be overwritten by `kubectl apply` and lost to `kubectl delete`.
    let mut text = if args.standalone {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": args.namespace}});
        format!("{}---\n{}", serde_saphyr::to_string(&namespace)?, tiphys_spec::crds_yaml())
    } else {
        eprintln!("note: the Namespace and the CRDs are left as they are; without Argo CD, add --standalone");
        String::new()
    };
    let options = Options { missing_key: MissingKey::Error, ..Options::default() };
    for template in TEMPLATES {
        text += Template::parse(template)?.render(&data, &options)?.trim();
        text.push('\n');
    }
    crate::output::write(&text)
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    let is_label = (1..=63).contains(&name.len())
        && name.trim_matches('-') == name
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    is_label.then(|| name.to_owned()).ok_or("a namespace has up to 63 of a-z, 0-9 and -, with no - at either end")
}

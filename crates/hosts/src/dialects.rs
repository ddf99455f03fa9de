//! Each host's addresses and fields. Addresses are templates for [`crate::address::fill`], and fields are paths for
//! [`crate::values`]; an empty one is a field that the host does not have.

use crate::paging::{List, Paging};

/// A kind of Git host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Host {
    /// GitHub and GitHub Enterprise.
    GitHub,
    /// GitLab.
    GitLab,
    /// Gitea, and for webhooks Gogs.
    Gitea,
    /// Bitbucket Cloud.
    BitbucketCloud,
    /// Bitbucket Server and Data Center.
    BitbucketServer,
    /// Azure DevOps.
    AzureDevOps,
}

impl Host {
    pub(crate) fn dialect(self) -> &'static Dialect {
        match self {
            Self::GitHub => &GITHUB,
            Self::GitLab => &GITLAB,
            Self::Gitea => &GITEA,
            Self::BitbucketCloud => &BITBUCKET_CLOUD,
            Self::BitbucketServer => &BITBUCKET_SERVER,
            Self::AzureDevOps => &AZURE_DEVOPS,
        }
    }
}

pub(crate) struct Dialect {
    /// Where the API is if the generator does not say.
    pub public: &'static str,
    /// The API's path below a server's address.
    pub suffix: &'static [&'static str],
    pub repositories: Repositories,
    pub branches: Branches,
    /// A path exists if one of these finds something.
    pub paths: &'static [&'static str],
    pub pulls: Pulls,
}

pub(crate) struct Repositories {
    pub list: List,
    /// Asked if the owner is no organization.
    pub of_user: Option<&'static str>,
    /// Without it, the organization is the generator's.
    pub organization: &'static str,
    pub name: &'static str,
    /// What `{repo}` is in addresses.
    pub slug: &'static str,
    pub ssh: &'static str,
    pub https: &'static str,
    pub default_branch: &'static str,
    /// Fields and the values by which they say that there are no branches to ask for.
    pub barren: &'static [(&'static str, &'static str)],
    pub labels: Labels,
}

pub(crate) enum Labels {
    None,
    Field(&'static str),
    /// A list of their own, which exists while one of the features is on.
    List {
        list: List,
        features: &'static [&'static str],
    },
}

pub(crate) struct Branches {
    /// Its key is the branch's name.
    pub list: List,
    /// The default branch alone.
    pub default: Option<&'static str>,
    pub sha: &'static str,
}

pub(crate) struct Pulls {
    /// Its key is the number.
    pub list: List,
    pub author: &'static str,
    pub branch: &'static str,
    pub target_branch: &'static str,
    pub sha: &'static str,
    pub labels: &'static str,
}

const fn list(address: &'static str, paging: Paging, key: &'static str) -> List {
    List { address, paging, key }
}

pub(crate) const GITHUB_PAGE: usize = 100;

const GITHUB: Dialect = Dialect {
    public: "https://api.github.com",
    suffix: &["api", "v3"],
    repositories: Repositories {
        list: list("orgs/{owner}/repos?per_page=100", Paging::Link, "id"),
        // A user's list leaves out what is private.
        of_user: None,
        organization: "owner/login",
        name: "name",
        slug: "name",
        ssh: "ssh_url",
        https: "clone_url",
        default_branch: "default_branch",
        barren: &[],
        labels: Labels::Field("topics/*"),
    },
    branches: Branches {
        list: list("repos/{owner}/{repo}/branches?per_page=100", Paging::Link, "name"),
        default: Some("repos/{owner}/{repo}/branches/{branch/}"),
        sha: "commit/sha",
    },
    paths: &["repos/{owner}/{repo}/contents/{path/}?ref={sha}"],
    pulls: Pulls {
        list: list("repos/{owner}/{repo}/pulls?state=open&per_page=100", Paging::Link, "number"),
        author: "user/login",
        branch: "head/ref",
        target_branch: "base/ref",
        sha: "head/sha",
        labels: "labels/*/name",
    },
};

const GITLAB: Dialect = Dialect {
    public: "https://gitlab.com",
    suffix: &["api", "v4"],
    repositories: Repositories {
        list: list("groups/{group}/projects?per_page=100&order_by=id&sort=asc", Paging::Numbered, "id"),
        of_user: None,
        organization: "namespace/full_path",
        name: "path",
        slug: "id",
        ssh: "ssh_url_to_repo",
        https: "http_url_to_repo",
        default_branch: "default_branch",
        barren: &[("empty_repo", "true"), ("repository_access_level", "disabled")],
        labels: Labels::Field("topics/*|tag_list/*"),
    },
    branches: Branches {
        list: list("projects/{repo}/repository/branches?per_page=100", Paging::Numbered, "name"),
        default: Some("projects/{repo}/repository/branches/{branch}"),
        sha: "commit/id",
    },
    paths: &[
        "projects/{repo}/repository/files/{path}?ref={sha}",
        "projects/{repo}/repository/tree?per_page=1&path={path}&ref={sha}",
    ],
    pulls: Pulls {
        list: list("projects/{project}/merge_requests?per_page=100", Paging::Numbered, "iid"),
        author: "author/username",
        branch: "source_branch",
        target_branch: "target_branch",
        sha: "sha",
        labels: "labels/*",
    },
};

const GITEA: Dialect = Dialect {
    public: "",
    suffix: &["api", "v1"],
    repositories: Repositories {
        list: list("orgs/{owner}/repos?limit=50", Paging::Numbered, "id"),
        of_user: Some("users/{owner}/repos?limit=50"),
        organization: "",
        https: "html_url",
        barren: &[("empty", "true"), ("has_code", "false")],
        labels: Labels::List {
            list: list("repos/{owner}/{repo}/labels?limit=50", Paging::Numbered, "id"),
            features: &["has_issues", "has_pull_requests"],
        },
        ..GITHUB.repositories
    },
    branches: Branches {
        list: list("repos/{owner}/{repo}/branches?limit=50", Paging::Numbered, "name"),
        sha: "commit/id",
        ..GITHUB.branches
    },
    paths: GITHUB.paths,
    pulls: Pulls {
        list: list("repos/{owner}/{repo}/pulls?state=open&limit=50", Paging::Numbered, "number"),
        ..GITHUB.pulls
    },
};

const BITBUCKET_CLOUD: Dialect = Dialect {
    public: "https://api.bitbucket.org",
    suffix: &["2.0"],
    repositories: Repositories {
        list: list("repositories/{owner}?role=member&pagelen=100", Paging::Next, "uuid"),
        of_user: None,
        organization: "",
        name: "slug",
        slug: "slug",
        ssh: "links/clone/name=ssh/href",
        https: "links/clone/name=https/href",
        default_branch: "mainbranch/name",
        barren: &[],
        labels: Labels::None,
    },
    branches: Branches {
        list: list("repositories/{owner}/{repo}/refs/branches?pagelen=100", Paging::Next, "name"),
        default: Some("repositories/{owner}/{repo}/refs/branches/{branch/}"),
        sha: "target/hash",
    },
    paths: &["repositories/{owner}/{repo}/src/{sha}/{path/}?format=meta"],
    pulls: Pulls {
        list: list("repositories/{owner}/{repo}/pullrequests?state=OPEN&pagelen=50", Paging::Next, "id"),
        author: "author/nickname",
        branch: "source/branch/name",
        target_branch: "destination/branch/name",
        sha: "source/commit/hash",
        labels: "",
    },
};

const BITBUCKET_SERVER: Dialect = Dialect {
    public: "",
    suffix: &["rest", "api", "1.0"],
    repositories: Repositories {
        list: list("projects/{project}/repos?limit=100", Paging::Start, "id"),
        organization: "project/key",
        name: "name",
        https: "links/clone/name=http/href|links/clone/name=https/href",
        // Its branches say which of them is the default.
        default_branch: "",
        ..BITBUCKET_CLOUD.repositories
    },
    branches: Branches {
        list: list(
            "projects/{project}/repos/{repo}/branches?limit=1000&orderBy=ALPHABETICAL",
            Paging::Start,
            "displayId",
        ),
        default: None,
        sha: "latestCommit",
    },
    paths: &["projects/{project}/repos/{repo}/browse/{path/}?type=true&at={sha}"],
    pulls: Pulls {
        list: list("projects/{project}/repos/{repo}/pull-requests?state=OPEN&limit=100", Paging::Start, "id"),
        author: "author/user/name",
        branch: "fromRef/displayId",
        target_branch: "toRef/displayId",
        sha: "fromRef/latestCommit",
        labels: "",
    },
};

const AZURE_DEVOPS: Dialect = Dialect {
    public: "https://dev.azure.com",
    suffix: &[],
    repositories: Repositories {
        list: list("{owner/}/{project}/_apis/git/repositories?api-version=6.0", Paging::Token, "id"),
        of_user: None,
        organization: "",
        name: "name",
        slug: "id",
        ssh: "sshUrl",
        https: "remoteUrl",
        default_branch: "defaultBranch",
        barren: &[("isDisabled", "true")],
        labels: Labels::None,
    },
    branches: Branches {
        list: list(
            "{owner/}/{project}/_apis/git/repositories/{repo}/refs?api-version=6.0&filter=heads/&$top=1000",
            Paging::Token,
            "name",
        ),
        default: None,
        sha: "objectId",
    },
    paths: &["{owner/}/{project}/_apis/git/repositories/{repo}/items?api-version=6.0&$format=json&path=/{path}\
              &versionDescriptor.versionType=commit&versionDescriptor.version={sha}"],
    pulls: Pulls {
        list: list(
            "{owner/}/{project}/_apis/git/repositories/{repo}/pullrequests?api-version=6.0\
             &searchCriteria.status=active&$top=100",
            Paging::Skip,
            "pullRequestId",
        ),
        author: "createdBy/uniqueName",
        branch: "sourceRefName",
        target_branch: "targetRefName",
        sha: "lastMergeSourceCommit/commitId",
        labels: "labels/*/name",
    },
};

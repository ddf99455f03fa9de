//! Programs that only some tests need, and that the demo never downloads.

use crate::packages::Package;

/// A set of programs, with the libraries that they load.
#[derive(Clone, Copy, Debug)]
pub enum Kit {
    /// `gitea`, `oras` and `git-lfs`.
    Forge,
    /// `ssh`, `ssh-keygen` and `sshd`.
    Ssh,
    /// `gpg` and `gpg-agent`.
    Gnupg,
    /// `mailpit`, an SMTP server.
    Mail,
    /// `helm` 4.
    Helm4,
    /// `argocd`, the stock CLI.
    ArgoCd,
}

impl Kit {
    pub(crate) fn packages(self) -> &'static [Package] {
        match self {
            Self::Forge => FORGE,
            Self::Ssh => SSH,
            Self::Gnupg => GNUPG,
            Self::Mail => MAIL,
            Self::Helm4 => HELM_4,
            Self::ArgoCd => ARGO_CD,
        }
    }
}

const ZLIB: Package = Package {
    platform: "linux-64",
    file: "libzlib-1.3.2-h25fd6f3_3.conda",
    sha256: "eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736",
    size: 63_713,
    programs: &["libz.so.1"],
};

const MAIL: &[Package] = &[Package {
    platform: "linux-64",
    file: "mailpit-1.30.1-hb03c661_0.conda",
    sha256: "0aecc51859fbfc71a8050ba070897c886aa69e09536753103bc9bf3f91db6a6a",
    size: 10_293_867,
    programs: &["mailpit"],
}];

const HELM_4: &[Package] = &[Package {
    platform: "linux-64",
    file: "kubernetes-helm-4.2.0-h519d9b9_0.conda",
    sha256: "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
    size: 14_583_884,
    programs: &["helm"],
}];

const ARGO_CD: &[Package] = &[Package {
    platform: "linux-64",
    file: "argocd-cli-3.4.3-ha770c72_0.conda",
    sha256: "168a21319ac98dd1275f133484d08936e771acf57e2de4f2eea80fae611d4fe4",
    size: 69_853_193,
    programs: &["argocd"],
}];

const FORGE: &[Package] = &[
    Package {
        platform: "linux-64",
        file: "gitea-1.25.5-h6950dcc_0.conda",
        sha256: "cc3c56f4561c7ca362adb860708c3b686ff3ecaa31d70242cd59a77dd6c820ec",
        size: 36_689_689,
        programs: &["gitea"],
    },
    Package {
        platform: "linux-64",
        file: "oras-1.2.3-ha770c72_0.conda",
        sha256: "29a6081af527826232fa3c2cb7379279060c1ffd4088caba855cbc4961325ce1",
        size: 4_155_651,
        programs: &["oras"],
    },
    Package {
        platform: "linux-64",
        file: "git-lfs-3.7.1-hd3da7ce_2.conda",
        sha256: "244db394018bd2ae18e4d833af566ac98ec7e98d967e3c70839765dc1c27a189",
        size: 4_957_399,
        programs: &["git-lfs"],
    },
];

const SSH: &[Package] = &[
    Package {
        platform: "linux-64",
        file: "openssh-10.5p1-hcbcca31_0.conda",
        sha256: "5a00c0b964c2701d10807d3e93b1ad4c6d67f1f6fff206cf4c3bc3022f54fbd5",
        size: 1_151_833,
        programs: &["ssh", "ssh-keygen", "sshd", "sshd-session", "sshd-auth"],
    },
    Package {
        platform: "linux-64",
        file: "openssl-3.6.5-h781a0a9_0.conda",
        sha256: "9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c",
        size: 3_195_299,
        programs: &["libcrypto.so.3"],
    },
    Package {
        platform: "linux-64",
        file: "krb5-1.22.2-hbc21106_2.conda",
        sha256: "2a5c38c85e63df84c4e69ee71439841ce570d259ae3060627bb9a49a938d66f4",
        size: 1_394_333,
        programs: &[
            "libgssapi_krb5.so.2",
            "libkrb5.so.3",
            "libk5crypto.so.3",
            "libcom_err.so.3",
            "libkrb5support.so.0",
        ],
    },
    Package {
        platform: "linux-64",
        file: "keyutils-1.6.3-h7cc23a3_1.conda",
        sha256: "dd053c96dcb0dcfd59422aefea9d2fe937a190167f34fba7893ec1e10a7e8963",
        size: 135_295,
        programs: &["libkeyutils.so.1"],
    },
    Package {
        platform: "linux-64",
        file: "libxcrypt-4.4.38-h280c20c_0.conda",
        sha256: "f7e9292dd219a6435bbb1223da9586c3e70d66d169c5a92f08db3f2127df04e9",
        size: 101_957,
        programs: &["libcrypt.so.2"],
    },
    ZLIB,
    Package {
        platform: "linux-64",
        file: "nss_wrapper-1.1.16-h4bc722e_0.conda",
        sha256: "e28182a00bf2bce3cbd1b3e7d137149ad3a9737d24c0b53e5985b700567ac961",
        size: 40_893,
        programs: &["libnss_wrapper.so.0"],
    },
];

const GNUPG: &[Package] = &[
    Package {
        platform: "linux-64",
        file: "gnupg-2.5.18-hb3df253_1.conda",
        sha256: "583827febbd02b3d9672df9c218ed17cf5106d4a4dad4ff0f3b567026c4fe2ad",
        size: 3_152_244,
        programs: &["gpg", "gpg-agent"],
    },
    Package {
        platform: "linux-64",
        file: "libgcrypt-lib-1.12.1-hb03c661_0.conda",
        sha256: "7be98990d9659a3b152dd7d6dc4eb57a7d47d7267bf7067b6ab78c022e3da38f",
        size: 609_664,
        programs: &["libgcrypt.so.20"],
    },
    Package {
        platform: "linux-64",
        file: "libgpg-error-1.61-h54a6638_2.conda",
        sha256: "b69606451dfce168990dd40324e52daf981472511788d412ce78664760d3889f",
        size: 318_204,
        programs: &["libgpg-error.so.0"],
    },
    Package {
        platform: "linux-64",
        file: "libassuan-3.0.2-h5888daf_0.conda",
        sha256: "a89ee880e951cc9399606545cb9e6377c8f260fa40942b8486d82d64d3d34491",
        size: 93_259,
        programs: &["libassuan.so.9"],
    },
    Package {
        platform: "linux-64",
        file: "npth-1.8-h5888daf_0.conda",
        sha256: "da3af9708bbf0d459360f7c706d2550859560262c232a5b41a0715806ad7dafc",
        size: 28_568,
        programs: &["libnpth.so.0"],
    },
    Package {
        platform: "linux-64",
        file: "libiconv-1.18-h0cb94f2_3.conda",
        sha256: "f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6",
        size: 789_471,
        programs: &["libiconv.so.2"],
    },
    Package {
        platform: "linux-64",
        file: "libsqlite-3.54.1-h0737f62_100.conda",
        sha256: "107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523",
        size: 980_418,
        programs: &["libsqlite3.so.0"],
    },
    Package {
        platform: "linux-64",
        file: "readline-8.3-hd6e31c0_1.conda",
        sha256: "01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d",
        size: 348_899,
        programs: &["libreadline.so.8"],
    },
    Package {
        platform: "linux-64",
        file: "ncurses-6.6-hdb14827_1.conda",
        sha256: "5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3",
        size: 911_196,
        programs: &["libtinfo.so.6"],
    },
    Package {
        platform: "linux-64",
        file: "bzip2-1.0.8-hda65f42_10.conda",
        sha256: "1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96",
        size: 257_808,
        programs: &["libbz2.so.1.0"],
    },
    ZLIB,
];

# musl gives a static binary, which plugin sidecars can run whatever their image.
FROM rust:1.100-alpine AS build
RUN apk add --no-cache build-base
WORKDIR /src
COPY . .
RUN cargo build --release --locked --no-default-features --package tiphys

FROM alpine:3.23 AS tools
COPY <<SUMS /sums
759c656fbd9c11e6a47784ecbeac6ad1eb16a9e76d202e51163ab78504848862  helm-amd64.tar.gz
9e1064f5de43745bdedbff2722a1674d0397bc4b4d8d8196d52a2b730909fe62  helm-arm64.tar.gz
029a7f0f4e1932c52a0476cf02a0fd855c0bb85694b82c338fc648dcb53a819d  kustomize-amd64.tar.gz
0953ea3e476f66d6ddfcd911d750f5167b9365aa9491b2326398e289fef2c142  kustomize-arm64.tar.gz
SUMS
ARG TARGETARCH
ARG HELM=v3.19.4
ARG KUSTOMIZE=v5.8.1
WORKDIR /tools
ADD https://get.helm.sh/helm-${HELM}-linux-${TARGETARCH}.tar.gz helm-${TARGETARCH}.tar.gz
ADD https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2F${KUSTOMIZE}/kustomize_${KUSTOMIZE}_linux_${TARGETARCH}.tar.gz \
    kustomize-${TARGETARCH}.tar.gz
RUN grep "${TARGETARCH}" /sums > sums && sha256sum -c sums \
    && tar -xozf "helm-${TARGETARCH}.tar.gz" --strip-components 1 \
    && tar -xozf "kustomize-${TARGETARCH}.tar.gz"

FROM alpine:3.23
# ssh refuses to run as a user without a name. Plugin sidecars expect this id and this home.
RUN apk add --no-cache ca-certificates git gnupg openssh-client tini \
    && echo 'tiphys:x:999:999::/home/argocd:/bin/sh' >> /etc/passwd \
    && install -d -o 999 -g 999 /home/argocd
COPY --from=tools /tools/helm /tools/kustomize /usr/local/bin/
COPY --from=build /src/target/release/tiphys /usr/local/bin/
USER 999:999
# tini reaps the children that a killed git leaves behind.
ENTRYPOINT ["/sbin/tini", "--", "tiphys"]

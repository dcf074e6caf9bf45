# From the top of the checkout:          docker build -f deploy/Dockerfile -t inquest:0.1.0 .
# From the top of a Linux release archive, add --build-arg BINARY=prebuilt, and nothing is compiled.
ARG BINARY=compiled

FROM rust:1-trixie AS compiled
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked --package inquest && cp target/release/inquest /inquest

FROM scratch AS prebuilt
COPY inquest /inquest

FROM ${BINARY} AS binary

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates nats-server \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=65532 --group=65532 /var/lib/inquest /etc/inquest
COPY --from=binary /inquest /usr/local/bin/inquest
COPY LICENSE /usr/share/doc/inquest/
USER 65532:65532
# An inquest.toml that is mounted here is read.
WORKDIR /etc/inquest
ENV INQUEST_DATA_DIR=/var/lib/inquest INQUEST_LISTEN=0.0.0.0:8480
EXPOSE 8480
ENTRYPOINT ["inquest"]
CMD ["serve"]

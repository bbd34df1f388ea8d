# Images of both programs. From the root of the repository:
#   docker build --file ci/Dockerfile --target reference --tag agents-reference .
#   docker build --file ci/Dockerfile --target conformance --tag agents-conformance .
ARG BUILDER=rust:1.95-bookworm
ARG BASE=debian:bookworm-slim

FROM ${BUILDER} AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin agents-reference --bin agents-conformance \
    && mkdir /data

FROM ${BASE} AS runtime
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
WORKDIR /data

FROM runtime AS conformance
COPY --from=build /source/target/release/agents-conformance /usr/local/bin/
ENTRYPOINT ["agents-conformance"]
CMD ["check"]

FROM runtime AS reference
COPY --from=build /source/target/release/agents-reference /usr/local/bin/
EXPOSE 8787
ENTRYPOINT ["agents-reference"]
CMD ["serve", "--listen", "0.0.0.0:8787", "--database", "/data/agents.db"]

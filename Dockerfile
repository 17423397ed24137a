# The controller's image and agentd's. See docs/operating.md.
#
#   docker build --target controller --build-arg VERSION=v1.2.3 -t heddle:v1.2.3 .
#   docker build --target agentd     --build-arg VERSION=v1.2.3 -t heddle-agentd:v1.2.3 .

# It needs Go, a shell and /etc/ssl/certs/ca-certificates.crt.
ARG GO_IMAGE=golang:1.26
# The controller is static, and needs nothing of it.
ARG BASE_IMAGE=scratch
# agentd runs git, which this image's apk must have in version 2.38 or later.
ARG ALPINE_IMAGE=alpine:3

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X github.com/heddle-run/heddle.version=${VERSION}" -o /out/ ./cmd/...

# It runs as root, since the engine's socket gives as much and its group differs from host to host.
FROM ${ALPINE_IMAGE} AS agentd
RUN apk add --no-cache ca-certificates git openssh-client
COPY deploy/gitconfig /etc/gitconfig
COPY LICENSE /usr/share/doc/heddle/
# heddle is what coders get as bd.
COPY --from=build /out/agentd /out/heddle /usr/local/bin/
# With DOCKER_CONFIG there, a secret named config.json is the login for pulls.
ENV HEDDLE_AGENT_STATE_DIR=/var/lib/heddle HEDDLE_AGENT_METRICS_LISTEN=:7421 DOCKER_CONFIG=/run/secrets
EXPOSE 7421
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s --retries=6 CMD ["/usr/local/bin/agentd", "--check"]
ENTRYPOINT ["/usr/local/bin/agentd"]

FROM ${BASE_IMAGE} AS controller
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY LICENSE /usr/share/doc/heddle/
COPY --from=build /out/heddle /usr/local/bin/
USER 65532:65532
# Not HEDDLE_LISTEN, which would win over the PORT that a platform sets.
ENV PORT=7420
EXPOSE 7420
# The start period allows for a long migration.
HEALTHCHECK --interval=5s --timeout=5s --start-period=10m --retries=6 CMD ["/usr/local/bin/heddle", "serve", "--check"]
ENTRYPOINT ["/usr/local/bin/heddle"]
CMD ["serve"]

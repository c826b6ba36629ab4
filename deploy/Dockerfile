# From the repository's root:
#   docker build -f deploy/Dockerfile --build-arg VERSION=v0.2.0 -t sdgate:v0.2.0 .

# Any image with Go, a shell and CA certificates.
ARG BUILDER=docker.io/library/golang:1.26

FROM --platform=$BUILDPLATFORM $BUILDER AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.stamped=$VERSION" -o /out/sdgate ./cmd/sdgate \
    && mkdir /out/data

FROM scratch
ARG VERSION=dev
LABEL org.opencontainers.image.title=sdgate org.opencontainers.image.version=$VERSION
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/sdgate /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/data /data
ENV PATH=/usr/local/bin SDGATE_DATA_DIR=/data SDGATE_LISTEN=:8080 SDGATE_ADMIN_LISTEN=:9090
USER 65532:65532
EXPOSE 8080 9090
ENTRYPOINT ["sdgate"]
CMD ["run"]

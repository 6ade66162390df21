# From the root of the repository:  docker build -f deploy/Dockerfile -t dunlin-demo .

FROM debian:13-slim AS tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      ca-certificates cmake g++ ninja-build pkgconf \
      libboost-context-dev libboost-json-dev libcli11-dev libfmt-dev libllhttp-dev libnghttp2-dev libssl-dev \
      liburing-dev zlib1g-dev \
 && rm -rf /var/lib/apt/lists/*

FROM tools AS build
COPY . /dunlin
WORKDIR /dunlin
RUN cmake --preset release -DDUNLIN_BUILD_TESTS=OFF -DDUNLIN_WERROR=OFF -DCMAKE_UNITY_BUILD=ON \
 && cmake --build --preset release --parallel "$(nproc)" --target dunlin-demo dunlin-load \
 && cmake --install build/release --prefix /installed \
 && deploy/gather.sh /image /installed/bin/dunlin-demo /installed/bin/dunlin-load

# A compiler, and dunlin installed: what the image of your own service builds on.
FROM tools AS sdk
COPY --from=build /installed /usr/local

FROM scratch
COPY --from=build /image /
# The drain ends within the ten seconds after which `docker stop` kills.
ENV PATH=/usr/bin DUNLIN_LISTEN=:8080 DUNLIN_DRAIN_TIMEOUT=8s
USER 65532:65532
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=3s CMD ["dunlin-demo", "--health-check"]
ENTRYPOINT ["dunlin-demo"]

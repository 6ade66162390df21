# From the root of the repository:  docker build -f deploy/Dockerfile -t dunlin-demo .
# For the other processor, add --platform linux/arm64 or linux/amd64. That compiles across, and needs no emulator.
# It needs Podman or BuildKit, which is the default from Docker 23.

ARG TOOLS="ca-certificates cmake dpkg-dev libcli11-dev media-types ninja-build pax-utils"
ARG LIBRARIES="pkgconf libboost-context-dev libboost-json-dev libfmt-dev libllhttp-dev libnghttp2-dev \
libpq-dev libssl-dev liburing-dev zlib1g-dev"

FROM --platform=$BUILDPLATFORM debian:13-slim AS build
ARG TOOLS LIBRARIES TARGETARCH
RUN dpkg --add-architecture "$TARGETARCH" \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $TOOLS \
      $(printf "%s:$TARGETARCH " g++-for-host $LIBRARIES) \
 && rm -rf /var/lib/apt/lists/*
COPY . /dunlin
WORKDIR /dunlin
# To keep images small, the libraries have no line tables, and unused functions are left out.
RUN target=$(dpkg-architecture --host-arch "$TARGETARCH" --query DEB_HOST_GNU_TYPE) \
 && export CC=$target-gcc CXX=$target-g++ PKG_CONFIG=$target-pkgconf OBJCOPY=$target-objcopy \
 && cmake --preset release -DDUNLIN_BUILD_TESTS=OFF -DCMAKE_EXE_LINKER_FLAGS=-Wl,--gc-sections \
      -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG -ffunction-sections -fdata-sections" \
 && cmake --build --preset release --parallel "$(nproc)" --target dunlin-demo dunlin-load dunlin_postgres dunlin_redis \
 && cmake --install build/release --prefix /installed \
 && $OBJCOPY --strip-all /installed/bin/dunlin-load \
 && deploy/gather.sh /image /installed/bin/dunlin-demo /installed/bin/dunlin-load

# A compiler, and dunlin installed: what the image of your own service builds on.
FROM debian:13-slim AS sdk
ARG TOOLS LIBRARIES
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $TOOLS g++ $LIBRARIES \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /installed /usr/local

FROM scratch
COPY --from=build /image /
# The drain ends within the ten seconds after which `docker stop` kills.
ENV PATH=/usr/bin DUNLIN_LISTEN=:8080 DUNLIN_DRAIN_TIMEOUT=8s
USER 65532:65532
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=3s CMD ["dunlin-demo", "--health-check"]
ENTRYPOINT ["dunlin-demo"]

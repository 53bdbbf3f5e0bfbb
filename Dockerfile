# Any Debian 12 or Ubuntu 24.04 base will do. This one finds GPUs through KFD; a
# ROCm base, such as rocm/dev-ubuntu-24.04:7.2.4, lets the probe ask HIP too.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
# A ROCm base has HIP's headers already, and the distribution's would clash.
RUN apt-get update && apt-get install -y --no-install-recommends \
      g++ cmake ninja-build pkg-config libgrpc++-dev protobuf-compiler-grpc libprotobuf-dev libabsl-dev \
      grpc-proto nlohmann-json3-dev libcli11-dev libre2-dev libssl-dev libcsv-dev libcminpack-dev \
      $(test -d /opt/rocm/include/hip || echo libamdhip64-dev)
WORKDIR /src
COPY CMakeLists.txt ./
COPY proto proto
COPY server server
COPY client client
RUN cmake -B build -G Ninja -DTILEPLAN_BUILD_TESTS=OFF \
 && cmake --build build \
 && cmake --install build --strip --component programs --prefix /install
# Library packages are named by version, which differs from base to base.
RUN objdump -p /install/bin/* | awk '$1 == "NEEDED" { print "*/" $2 }' | sort -u \
  | xargs dpkg --search | cut -d: -f1 | sort -u > /packages

FROM ${BASE}
COPY --from=build /packages /packages
RUN apt-get update \
 && xargs apt-get install -y --no-install-recommends < /packages \
 && rm -rf /packages /var/lib/apt/lists/* \
 && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin tileplan
COPY --from=build /install/bin /usr/local/bin
# A number, so that Kubernetes can tell that it is not root.
USER 10001
ENV TILEPLAN_LISTEN=0.0.0.0:7470
EXPOSE 7470
HEALTHCHECK --interval=10s --timeout=5s --start-period=15s CMD ["tileplan", "health", "--timeout-s", "3"]
ENTRYPOINT ["tileplan-server"]

# docker build -t tileplan .                      finds GPUs through KFD, or needs none
# docker build -t tileplan:rocm --target rocm .   asks HIP as well
#
# Both hold the same programs, on conda-forge's gRPC: Debian's predates several
# fixes for denial of service. Their JSON routes are off, as a container cannot
# see whether its port for metrics is published more widely than gRPC's.
ARG DEBIAN_BASE=debian:bookworm-slim
ARG MICROMAMBA_BASE=mambaorg/micromamba:2.3.2
# Its glibc must be no older than Debian's.
ARG ROCM_BASE=rocm/dev-ubuntu-24.04:7.2.4

FROM ${MICROMAMBA_BASE} AS micromamba

FROM ${DEBIAN_BASE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
      ca-certificates g++ cmake ninja-build pkg-config grpc-proto libamdhip64-dev nlohmann-json3-dev libcli11-dev \
      libcsv-dev libcminpack-dev libcurl4-openssl-dev libboost-dev zlib1g-dev prometheus-cpp-dev
COPY --from=micromamba /bin/micromamba /usr/local/bin/
WORKDIR /src
COPY deploy/current-grpc.txt deploy/
RUN micromamba create -qy -p /src/build/conda -c conda-forge -f deploy/current-grpc.txt
COPY . .
RUN cmake --preset current-grpc -DTILEPLAN_BUILD_TESTS=OFF \
 && cmake --build --preset current-grpc --parallel "$(nproc)" \
 && deploy/bundle.sh build/current-grpc /opt/tileplan

FROM ${ROCM_BASE} AS rocm
RUN echo /opt/rocm/lib > /etc/ld.so.conf.d/rocm.conf && ldconfig
COPY --from=build /opt/tileplan /opt/tileplan
USER 10001:10001
ENV PATH=/opt/tileplan/bin:$PATH TILEPLAN_LISTEN=0.0.0.0:7470 TILEPLAN_HTTP_LISTEN=0.0.0.0:7471 TILEPLAN_HTTP_API=off
EXPOSE 7470 7471
HEALTHCHECK --interval=10s --timeout=5s --start-period=15s CMD ["tileplan", "health", "--timeout-s", "3"]
ENTRYPOINT ["tileplan-server"]

FROM ${DEBIAN_BASE} AS small
COPY --from=build /opt/tileplan /opt/tileplan
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV PATH=/opt/tileplan/bin:$PATH TILEPLAN_LISTEN=0.0.0.0:7470 TILEPLAN_HTTP_LISTEN=0.0.0.0:7471 TILEPLAN_HTTP_API=off
EXPOSE 7470 7471
HEALTHCHECK --interval=10s --timeout=5s --start-period=15s CMD ["tileplan", "health", "--timeout-s", "3"]
ENTRYPOINT ["tileplan-server"]

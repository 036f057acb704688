# docker build --target cpu .    The default
# docker build --target cuda .   For NVIDIA GPUs. torch brings the CUDA libraries, and the host the driver

FROM debian:bookworm-slim AS python
# Debian keeps only the latest version of a package, so a pinned one would stop building.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/oddwatch/bin:$PATH

FROM python AS wheel
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY service service
RUN python3 -m venv /opt/oddwatch && pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

FROM python AS common
COPY docker/common.lock /docker/
RUN python3 -m venv /opt/oddwatch \
    && pip install --no-cache-dir --no-deps --requirement /docker/common.lock \
    && groupadd --gid 10001 oddwatch \
    && useradd --uid 10001 --gid 10001 --home-dir /cache --no-log-init oddwatch \
    && install --directory --owner oddwatch --group oddwatch /cache /models \
    && install --directory --owner oddwatch --group oddwatch --mode 700 /data
COPY --chmod=755 docker/entrypoint docker/demo_camera.py /docker/
ENV HOME=/cache ODDWATCH_DATA=/data ODDWATCH_MODELS=/models ODDWATCH_HOST=0.0.0.0 ODDWATCH_PORT=8420
WORKDIR /cache
VOLUME /data /models /cache
EXPOSE 8420
# http.client, since urllib would send this through the proxy that Docker may name in the environment.
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['ODDWATCH_PORT'])); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["/docker/entrypoint"]
CMD ["serve"]

FROM common AS cuda
COPY docker/cuda.lock /docker/
RUN pip install --no-cache-dir --no-deps --requirement /docker/cuda.lock
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir --no-index /wheel/*.whl
USER 10001:10001

FROM common AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY constraints.txt /docker/
RUN pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX" --requirement /docker/constraints.txt
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir --no-index /wheel/*.whl
USER 10001:10001

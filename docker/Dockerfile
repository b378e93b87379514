# From the repository's root: docker build -f docker/Dockerfile -t tagbridge .
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/tagbridge UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# The dependencies are a layer of their own, which a change to the code leaves as it is.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra heic --extra raw --extra cluster --no-install-project
COPY . .
RUN uv sync --locked --no-dev --extra heic --extra raw --extra cluster --no-editable

FROM python:3.11-slim-bookworm
RUN useradd --uid 1000 --create-home tagbridge && install -d -o tagbridge -g tagbridge /data /cache
COPY --from=build /opt/tagbridge /opt/tagbridge
ENV PATH=/opt/tagbridge/bin:$PATH \
    TAGBRIDGE_DATA_DIR=/data \
    TAGBRIDGE_CACHE_DIR=/cache/tagbridge \
    HF_HOME=/cache/huggingface \
    NUMBA_CACHE_DIR=/cache/numba
USER 1000
WORKDIR /data
VOLUME ["/data", "/cache"]
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["tagbridge"]
CMD ["serve", "--host", "0.0.0.0"]

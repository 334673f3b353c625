# From the repository's root: docker build -f docker/Dockerfile -t assaycast .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY migrations migrations
RUN python -m venv /opt/assaycast && /opt/assaycast/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home assaycast && install -d -o assaycast -m 700 /data
COPY --from=build /opt/assaycast /opt/assaycast
# Without ASSAYCAST_DATABASE_URL, the embedded database is under /data: mount a volume there.
ENV PATH=/opt/assaycast/bin:$PATH XDG_DATA_HOME=/data
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["assaycast"]
CMD ["serve", "--host", "0.0.0.0"]

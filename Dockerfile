FROM python:3.11-slim

WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY patternwell patternwell
COPY workers workers
RUN pip install --no-cache-dir --constraint constraints.txt '.[molecules]' \
    && useradd --create-home --uid 10001 patternwell \
    && install -d -o patternwell -m 700 /data /cache

USER patternwell
WORKDIR /home/patternwell
# This address is not loopback, so the server refuses to start without PATTERNWELL_API_KEYS.
ENV PATTERNWELL_HOST=0.0.0.0 PATTERNWELL_DATA_DIR=/data NUMBA_CACHE_DIR=/cache
VOLUME ["/data", "/cache"]
EXPOSE 8000
ENTRYPOINT ["patternwell"]
CMD ["serve"]

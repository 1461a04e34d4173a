FROM python:3.13-slim
COPY pyproject.toml README.md LICENSE requirements-dev.txt /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/requirements-dev.txt "/source[redis]" \
    && rm -r /source \
    && useradd --create-home seekmend
USER seekmend
EXPOSE 8787
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8787/health')"]
ENTRYPOINT ["seekmend", "proxy", "--host", "0.0.0.0"]

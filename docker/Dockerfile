# From the repository's root:  docker build -f docker/Dockerfile -t tapm .
# BASE is any x86-64 Linux with glibc and a `python3.10` that has the venv module.
ARG BASE=docker.io/library/python:3.10-slim-bookworm
FROM ${BASE}

# The dependencies come first, so that a change of the code does not install them again.
COPY pyproject.toml constraints.txt /opt/tapm/source/
ENV VIRTUAL_ENV=/opt/tapm/venv UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
ENV PATH=/opt/tapm/venv/bin:$PATH
RUN python3.10 -m venv $VIRTUAL_ENV \
    && pip install --quiet --no-cache-dir uv==0.14.0 \
    && cd /opt/tapm/source \
    && uv pip install --quiet -c constraints.txt -r pyproject.toml --extra crafter --extra minigrid

COPY . /opt/tapm/source/
RUN uv pip install --quiet --no-deps /opt/tapm/source \
    && useradd --create-home --uid 1000 tapm \
    && install -d -o tapm -g tapm /runs

USER 1000:1000
ENV HOME=/home/tapm
WORKDIR /runs
ENTRYPOINT ["tapm"]

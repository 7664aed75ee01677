# One image for `tailplane serve` and `tailplane runner`. See docs/operations/fleet.md.
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python -m venv /opt/tailplane \
    && /opt/tailplane/bin/pip install --no-cache-dir --constraint constraints.txt '.[fleet]'

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/tailplane tailplane
COPY --from=build /opt/tailplane /opt/tailplane
ENV PATH=/opt/tailplane/bin:$PATH \
    TAILPLANE_HOME=/var/lib/tailplane \
    TAILPLANE_LOG_FORMAT=json
USER 10001:10001
WORKDIR /var/lib/tailplane
EXPOSE 8245
ENTRYPOINT ["tailplane"]
CMD ["serve", "--host", "0.0.0.0", "--json"]

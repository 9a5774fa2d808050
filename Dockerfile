FROM node:24-bookworm AS package
WORKDIR /source
COPY . .
RUN npm pack --silent --pack-destination /tmp

FROM node:24-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates chromium fonts-liberation git tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=package /tmp/stagewright-*.tgz /tmp/
RUN npm install --global --no-audit --no-fund /tmp/stagewright-*.tgz \
  && rm -rf /tmp/stagewright-*.tgz /root/.npm \
  && install -d -o node -g node -m 700 /data /cache

USER node
ENV STAGEWRIGHT_HOST=0.0.0.0 STAGEWRIGHT_DATA_DIR=/data STAGEWRIGHT_CACHE_DIR=/cache STAGEWRIGHT_INSTALL_MISSING=false
VOLUME /data
EXPOSE 8787 8788
# tini reaps what browsers and sandboxes leave behind.
ENTRYPOINT ["tini", "--", "stagewright"]
CMD ["serve"]

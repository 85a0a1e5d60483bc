# Any glibc image with Node, npm and git 2.38 or later serves. Signed commits also need gpg.
ARG BASE=docker.io/library/node:22.22.3-bookworm

FROM ${BASE} AS build
WORKDIR /opt/forgehand
ENV FORGEHAND_SKIP_PREPARE=1
COPY package.json package-lock.json ./
RUN npm ci
COPY . .
RUN npm run build && npm prune --omit=dev

FROM ${BASE}
WORKDIR /opt/forgehand
COPY --from=build /opt/forgehand/node_modules node_modules
COPY --from=build /opt/forgehand/package.json /opt/forgehand/LICENSE ./
COPY --from=build /opt/forgehand/findings/install/templates findings/install/templates
COPY --from=build /opt/forgehand/dist dist
RUN ln -s /opt/forgehand/dist/cli/main.js /usr/local/bin/forgehand

# The worker hands paths below /var/lib/forgehand to the host's engine, so mount that folder at its own path.
ENV HOME=/tmp \
    FORGEHAND_CONFIG=/etc/forgehand/agents.json \
    FORGEHAND_STATE_DIR=/var/lib/forgehand/state \
    FORGEHAND_CACHE_DIR=/var/lib/forgehand/cache
USER 1000:1000
EXPOSE 8420
ENTRYPOINT ["forgehand"]
CMD ["serve", "--host", "0.0.0.0"]

FROM --platform=$BUILDPLATFORM node:26-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json tsconfig.types.json ./
COPY scripts scripts
COPY src src
RUN npm run build

FROM node:26-slim
COPY --from=build /build/package.json /muster/
COPY --from=build /build/dist/*.js /build/dist/THIRD-PARTY-NOTICES.txt /muster/dist/
USER 65532:65532
# A quarter of the memory limit is left for Node itself.
ENTRYPOINT ["node", "--max-old-space-size-percentage=75", "/muster/dist/muster.js"]
CMD ["run"]

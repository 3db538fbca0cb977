FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY jobcore jobcore
COPY jobcore_k8s jobcore_k8s
COPY jobcore_fake jobcore_fake
COPY jobcore_bench jobcore_bench
RUN python -m venv /opt/jobcore && /opt/jobcore/bin/pip install --no-cache-dir '.[k8s]'

FROM python:3.13-slim
COPY --from=build /opt/jobcore /opt/jobcore
ENV PATH=/opt/jobcore/bin:$PATH
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["jobcore"]
CMD ["run"]

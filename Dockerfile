FROM python:3.12-slim

# torch comes first and from its CPU index, since PyPI's build brings gigabytes of CUDA libraries.
COPY requirements.txt /src/
RUN pip install --no-cache-dir torch torchvision --index-url https://download.pytorch.org/whl/cpu \
    && pip install --no-cache-dir -r /src/requirements.txt

COPY . /src
RUN pip install --no-cache-dir --no-deps /src && useradd --create-home --uid 1000 user

USER 1000
WORKDIR /home/user
ENV GRADIO_SERVER_NAME=0.0.0.0 GRADIO_SERVER_PORT=7860
EXPOSE 7860
CMD ["icp-app"]

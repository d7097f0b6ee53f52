"""The Gradio app of ICP. Its interface is the commands `icp-app` and `icp-deploy`, and the HTTP API."""

__all__: list[str] = []

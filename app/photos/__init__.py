"""Pictures on their way in and out: uploads, faces, examples and data URIs."""

"""The HTTP server behind `tailwise serve`. It needs the extra `serve`."""

"""What the whole package needs: files, the stored container, threads and kernel helpers."""

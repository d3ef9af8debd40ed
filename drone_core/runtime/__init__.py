"""What any long-running process needs: compiled kernels, a parent, progress."""

"""Starting and keeping the service's processes and the embedded Redis."""

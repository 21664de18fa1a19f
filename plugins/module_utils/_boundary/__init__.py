"""Where Ansible meets the collection: options in, and results, diffs and errors out."""

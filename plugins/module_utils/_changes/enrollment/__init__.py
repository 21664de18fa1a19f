"""Put standing namespaces under admission, and take them out."""

"""Live checks that put real jobs through scratch queues."""

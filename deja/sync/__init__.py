"""One memory on every machine: who the peers are, and how parcels get to them and back."""

"""Says, continuously, who is wearing an EEG headset."""

"""The codebook that every stored signature is made with."""

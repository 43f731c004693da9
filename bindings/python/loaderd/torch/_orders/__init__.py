"""What decides the samples of each batch: the library, a sampler or a stream."""

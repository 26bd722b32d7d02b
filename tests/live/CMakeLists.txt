
perftap_test(ring)
perftap_test(stream)
perftap_test_uses_threads(stream)
perftap_test(sampler)
perftap_test(sampler_loss)
perftap_test(sampler_wait)

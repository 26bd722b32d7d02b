perftap_test(batch)
perftap_test(decode_body)
perftap_test(decode_sample)
perftap_test(decoder)

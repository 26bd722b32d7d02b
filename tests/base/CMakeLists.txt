perftap_test(attr)
perftap_test(containers)
perftap_test(text)

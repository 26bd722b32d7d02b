perftap_fuzzer(event_text)

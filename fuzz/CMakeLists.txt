perftap_fuzzer(event_text)
perftap_fuzzer(profile PROFILE SOURCES ../tests/profile/synthetic.c)

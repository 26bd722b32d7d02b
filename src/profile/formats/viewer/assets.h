/* The scripts and styles in viewer/, as viewer/embed.cmake compiles them in. */
#ifndef PROFILE_FORMATS_VIEWER_ASSETS_H
#define PROFILE_FORMATS_VIEWER_ASSETS_H

extern const char ptap_flamegraph_script[], ptap_flamegraph_style[];
extern const char ptap_page_script[], ptap_page_style[];

#endif

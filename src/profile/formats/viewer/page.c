/* One HTML file that explores a profile. Its policy forbids every request. */
#include "profile/formats/viewer/assets.h"
#include "profile/formats/viewer/data.h"

static const char head[] =
    "<!DOCTYPE html>\n"
    "<html lang=\"en\">\n"
    "<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n";

static int put_page(const struct scene *scene, struct ptap_error *error)
{
    FILE *file = scene->output->file;
    fprintf(file, "%s<title>", head);
    ptap_put_markup_text(file, scene->title);
    fprintf(file,
            " - perftap</title>\n<style>\n%s</style>\n"
            "<script type=\"application/json\" id=\"data\">",
            ptap_page_style);
    const int result = ptap_put_viewer_data(scene, true, error);
    if (result >= 0)
        fprintf(
            file,
            "</script>\n<script type=\"module\">\n%s</script>\n"
            "<body>\n<p>This page needs JavaScript to show its profile.</p>\n</body>\n</html>\n",
            ptap_page_script);
    return result;
}

int ptap_write_page(struct output *output, struct ptap_error *error)
{
    return ptap_scene_write(output, put_page, error);
}

int ptap_write_changes_as_page(const struct diff_output *output, struct ptap_error *error)
{
    return ptap_scene_write_changes(output, put_page, error);
}

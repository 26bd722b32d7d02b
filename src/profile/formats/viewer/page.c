/* One HTML file that explores a profile. Its policy forbids every request. */
#include "profile/formats/viewer/assets.h"
#include "profile/formats/viewer/data.h"

static const char head[] =
    "<!DOCTYPE html>\n"
    "<html lang=\"en\">\n"
    "<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
    "<link rel=\"icon\" href=\"data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' "
    "viewBox='0 0 16 16'%3E%3Cpath fill='%23f68f58' d='M0 12h16v4H0zM0 7h9v4H0zM11 7h4v4h-4z"
    "M2 2h5v4H2z'/%3E%3C/svg%3E\">\n";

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
    struct scene scene;
    int result = ptap_scene_make(&scene, output, error);
    if (result >= 0)
        result = put_page(&scene, error);
    ptap_scene_free(&scene);
    return result;
}

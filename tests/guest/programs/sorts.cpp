// Sorts strings with std::sort() until it is ended.
#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#define FUNCTION __attribute__((noipa)) /* NOLINT(clang-diagnostic-unknown-attributes) */

static volatile int sink;

FUNCTION static int weigh(const std::string &word)
{
    return word[0] % 8;
}

FUNCTION static bool compare(const std::string &left, const std::string &right)
{
    const int difference = weigh(left) - weigh(right);
    return difference != 0 ? difference < 0 : left < right;
}

FUNCTION static std::vector<std::string> fill()
{
    std::vector<std::string> words;
    while (words.size() < 2000)
        words.push_back(std::to_string(random()) + " is too long for a small string");
    return words;
}

FUNCTION static void sort_once(std::vector<std::string> &words)
{
    std::sort(words.begin(), words.end(), compare);
    sink = sink + 1;
}

int main()
{
    for (;;) {
        std::vector<std::string> words = fill();
        sort_once(words);
    }
}

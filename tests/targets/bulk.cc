/*
 * A unit with megabytes of debug information, for the benchmark to link many copies of. Each
 * adds itself to a chain, and the program sleeps at the end of that.
 */
#include <functional>
#include <map>
#include <regex>
#include <unordered_map>

#include "target.h"

inline std::vector<std::function<void(size_t)>> units;

namespace
{

struct Unit {
    std::unordered_map<std::string, std::map<int, std::wregex>> wide;
    std::map<std::string, std::regex> patterns;

    FRAME void pass_on(size_t index)
    {
        wide["unit"][0] = std::wregex(L"w+");
        if (std::regex_search("unit", patterns["unit"] = std::regex("n+")) &&
            index + 10 < units.size())
            units[index + 10](index + 10);
        announce_ready();
        await_line();
        _exit(0);
    }
};

const bool is_added = (units.emplace_back([](size_t index) { Unit().pass_on(index); }), true);

} // namespace

__attribute__((weak)) int main()
{
    units[0](0);
}

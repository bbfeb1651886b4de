/* C++ frames with long names: templates, a lambda, namespaces and a static function. */
#include <condition_variable>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "target.h"

namespace shop
{
template <typename Index> struct Catalogue {
    FRAME void visit(const Index &index, const std::function<void(int)> &visitor) const
    {
        visitor(static_cast<int>(index.size())); /* at:visit */
    }
};

FRAME static void wait_for_stock(int seconds)
{
    announce_ready();
    std::this_thread::sleep_for(std::chrono::seconds(seconds)); /* at:wait_for_stock */
}
} // namespace shop

int main(int argc, char **)
{
    using Index = std::map<std::string, std::vector<std::pair<std::string, long>>>;
    std::thread clerk([] {
        shop::Catalogue<Index>().visit({}, [](int size) { shop::wait_for_stock(1000 + size); });
    });
    std::mutex lock;
    std::unique_lock<std::mutex> held(lock);
    std::condition_variable never;
    while (argc > 1)
        never.wait(held);
    clerk.join();
}

#include "traces/rankfiles.h"

namespace lscope {

std::vector<Rank> readRanks(const std::vector<std::string> &files, const OpenOptions &options)
{
    RankTable table;
    for (std::size_t index = 0; index < files.size(); ++index) {
        const auto report = [&](double share) {
            if (options.onProgress)
                options.onProgress((static_cast<double>(index) + share) / static_cast<double>(files.size()));
        };
        report(0);
        table.add(files[index],
                  Views(std::make_shared<const Profile>(openProfile(files[index], {options.device, report}))));
    }
    return table.rows();
}

} // namespace lscope

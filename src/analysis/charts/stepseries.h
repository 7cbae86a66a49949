#pragma once

#include "analysis/charts/bands.h"
#include "analysis/figures/blocks.h"
#include "analysis/tables/links.h"

namespace lscope {

// A profile's figures by step number, laid out for the charts. A long profile's are too many to gather on the
// window's thread.
class StepSeries
{
public:
    explicit StepSeries(std::shared_ptr<const Table> callsView);

    const Profile &profile() const { return *calls->profile; }
    Axis axis(Width width) const { return {width, m_startsNs}; }
    bool hasTimes() const { return m_startsNs.back() > 0; }
    Width usualWidth() const { return profile().run.isRecording && hasTimes() ? Width::Time : Width::Order; }

    // Each is empty if nothing was measured. A mask that is not empty leaves out the steps that it does not mark.
    Figure timeOf(StepSpan steps, const Mask &marked = {}) const;
    Figure peakOf(StepSpan steps) const;
    // What the steps allocate and is still alive at their end, and also at the moment, if one is given.
    Figure layerBytesOf(StepSpan steps, const Mask &marked = {}, std::optional<Moment> moment = {}) const;

    // Whether the two differ by so little that either can stand for the peak.
    static bool isAsHigh(Figure bytes, Figure peakBytes);

    std::shared_ptr<const Table> calls;
    Bands bands;
    std::vector<Figure> timeNs; // a dry run has ideal times
    std::vector<Figure> layerBytes;
    std::vector<Figure> peakBytes, liveBytes; // empty figures unless memory was measured to the end
    std::vector<BytesByKind> peakByKind;      // empty if the blocks are not known
    std::int64_t leastLiveBytes = 0;
    std::int32_t peakNumber = -1;

    // What the charts open on: the round whose time is nearest to the mean, among those that reach the peak.
    StepSpan openingSteps;
    std::optional<std::size_t> typicalRound; // nearest to the mean among all

private:
    struct MadeBlock
    {
        std::int64_t bytes = 0;
        std::int32_t step = 0;
        std::int32_t firstMoment = 0;
        std::int32_t endMoment = 0;
    };

    void gatherMemory();
    void chooseOpeningSteps();

    std::vector<std::int64_t> m_startsNs; // with the end as its last
    std::vector<MadeBlock> m_blocks;      // by step
};

} // namespace lscope

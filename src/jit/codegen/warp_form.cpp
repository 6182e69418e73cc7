#include "jit/codegen/forms.h"
#include "jit/codegen/region.h"

namespace heddle::jit {

void emitWarpForm(Unit& unit) {
  const HostType word = HostType::integer(32);
  for (size_t index = 0; index < unit.plan.regions.size(); ++index) {
    const ir::Function& region = unit.plan.regions[index];
    Builder& builder = unit.builderOf(index);
    const Vals parameters = builder.beginFunction(regionFunctionName(index), word,
                                                  std::array{HostType::pointer(), word, word});
    const Group group(unit, parameters[0], parameters[1]);
    const Variable departures(builder.integer(32, 0));
    auto suspend = [&](uint32_t exit, Val mask) {
      const Val list = builder.offset(group.context, offsetof(Context, departures));
      const Val entry = builder.offset(list, resize(departures.get(), 64) * sizeof(Departure));
      const Access access{.alignment = 4, .aliasClass = AliasClass::Context};
      builder.store(builder.integer(32, exit), builder.offset(entry, offsetof(Departure, exit)),
                    access);
      builder.store(maskBits(mask), builder.offset(entry, offsetof(Departure, lanes)), access);
      departures.set(departures.get() + 1);
    };
    emitRegion(group, region, Divergence(region, unit.plan.question()),
               group.maskFrom(parameters[2]), {.suspend = suspend});
    builder.returnFromFunction(departures.get());
  }
}

} // namespace heddle::jit

find_package(Qt6 6.8 REQUIRED COMPONENTS Widgets Charts Concurrent Svg GLOBAL)

set(CMAKE_AUTOMOC ON)
set(CMAKE_AUTORCC ON)

file(GLOB ui_sources CONFIGURE_DEPENDS */*.cpp */*.h)
add_library(layerscope_ui OBJECT ${ui_sources} ${PROJECT_SOURCE_DIR}/resources/layerscope.qrc)
target_include_directories(layerscope_ui PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(layerscope_ui PUBLIC layerscope_core Qt6::Widgets PRIVATE Qt6::Charts Qt6::Concurrent Qt6::Svg)
target_precompile_headers(layerscope_ui PRIVATE <QApplication> <QBoxLayout> <QLabel> <QPainter> <QTableView> <format>)
compile_by_folder(layerscope_ui)

add_executable(layerscope main.cpp)
target_link_libraries(layerscope PRIVATE layerscope_ui)
add_dependencies(layerscope layerscope-cli)
install(TARGETS layerscope COMPONENT window)
